using System.Reflection;

namespace Scenarios;

/// <summary>`Scenarios X ARGS...` calls `static int Run(string[] args)` of the class X.</summary>
internal static class Program
{
    private static int Main(string[] args)
    {
        Type? scenario = args.Length > 0 ? Type.GetType($"Scenarios.{args[0]}") : null;
        MethodInfo? run = scenario?.GetMethod(
            "Run", BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic);
        if (run is null)
        {
            Console.Error.WriteLine("usage: Scenarios CLASS [ARGUMENT...]");
            return 2;
        }
        // A delegate keeps reflection's frames out of the stacks, and exceptions unwrapped.
        return run.CreateDelegate<Func<string[], int>>()(args[1..]);
    }
}
