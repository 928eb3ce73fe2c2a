// Each workload but `hello` and `flood` waits for a number of seconds on stdin, works for that
// long, and prints one figure.
using System.Globalization;
using Workloads;

if (args[0] == "hello")
{
    Console.WriteLine("hello");
    return;
}
if (args[0] == "flood")
{
    Console.WriteLine(Flood.Run(double.Parse(args[1], CultureInfo.InvariantCulture)));
    return;
}

for (int i = args.Length > 1 ? int.Parse(args[1], CultureInfo.InvariantCulture) : 0; i > 0; i--)
{
    new Thread(() => Thread.Sleep(Timeout.Infinite)) { IsBackground = true }.Start();
}
Func<double, double> work = args[0] switch
{
    "gaps" => seconds => Work.LostShare(seconds, depth: 30),
    "loop" => Work.JsonAndLinq,
    _ => Work.Storm,
};
while (Console.ReadLine() is { } line)
{
    double figure = work(double.Parse(line, CultureInfo.InvariantCulture));
    Console.WriteLine("figure " + figure.ToString(CultureInfo.InvariantCulture));
}
