// For Mono, whose compiler knows an older C#. Prints "done" after some CPU time and exceptions.
using System;
using System.Diagnostics;
using System.Threading;

internal static class Workers
{
    private static void Work()
    {
        while (Process.GetCurrentProcess().TotalProcessorTime.TotalSeconds < 1)
        {
            for (int i = 0; i < 100000; i++)
            {
                GC.KeepAlive(i.ToString());
            }
            try
            {
                // Mono makes this exception from a SIGSEGV.
                GC.KeepAlive(Environment.GetEnvironmentVariable("NOT_SET").Length);
            }
            catch (NullReferenceException)
            {
            }
        }
    }

    private static void Main()
    {
        var other = new Thread(Work);
        other.Start();
        Work();
        other.Join();
        Console.WriteLine("done");
    }
}
