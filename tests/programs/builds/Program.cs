using System.Runtime;

namespace Scenarios;

/// <summary>
/// Runs Tangle by name, Shapes with other arguments, or SelfCounted without any. It is small
/// and calls them without reflection, so that every kind of build can be made of it, and quickly.
/// </summary>
internal static class Program
{
    private static int Main(string[] args)
    {
        Console.WriteLine($"{Environment.Version.Major} {GCSettings.IsServerGC}");
        if (args is ["Tangle"])
        {
            return Tangle.Run([]);
        }
        return args.Length > 0 ? Shapes.Run(args) : SelfCounted.Run(args);
    }
}
