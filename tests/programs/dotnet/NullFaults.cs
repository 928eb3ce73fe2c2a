using System.Globalization;
using System.Runtime.CompilerServices;

namespace Scenarios;

/// <summary>`NullFaults SECONDS` dereferences null, and catches the exception, over and over.</summary>
internal static class NullFaults
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Length(string? text) => text!.Length;

    private static int Run(string[] args)
    {
        double end = ThreadClock.Seconds() + double.Parse(args[0], CultureInfo.InvariantCulture);
        int caught = 0;
        while (ThreadClock.Seconds() < end)
        {
            try
            {
                Length(null);
            }
            catch (NullReferenceException)
            {
                caught++;
            }
        }
        return caught > 0 ? 0 : 1;
    }
}
