using System.Diagnostics;

namespace Scenarios;

/// <summary>`Generations COUNT [OPTION...]` is the first of a line of COUNT .NET processes.</summary>
/// <remarks>
/// The options are "unpreloaded" (children lose LD_PRELOAD), "shell" (they start through sh) and
/// "orphan" (each starts only once its parent has gone).
/// </remarks>
internal static class Generations
{
    private static Process? child; // kept, so that no finalizer closes its input early

    public static int Run(string[] args)
    {
        int count = int.Parse(args[0]);
        Spin.Burn(0.2);
        Console.WriteLine($"generation {count}");
        if (count == 1)
        {
            return 0;
        }

        string[] command = ["dotnet", typeof(Generations).Assembly.Location, nameof(Generations),
            $"{count - 1}", .. args[1..]];
        if (args.Contains("orphan"))
        {
            // The parent's end closes the pipe that is the shell's input.
            command = ["sh", "-c", "read -r line; exec \"$@\"", "sh", .. command];
        }
        else if (args.Contains("shell"))
        {
            command = ["sh", "-c", "\"$@\" || exit", "sh", .. command];
        }
        var start = new ProcessStartInfo(command[0], command[1..]) { RedirectStandardInput = true };
        if (args.Contains("unpreloaded"))
        {
            start.Environment.Remove("LD_PRELOAD");
        }
        child = Process.Start(start)!;
        if (args.Contains("orphan"))
        {
            return 0;
        }
        child.WaitForExit();
        return child.ExitCode;
    }
}
