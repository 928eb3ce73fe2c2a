using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>`TwoSessions SETTINGS` works, starts a session, and works on after a line of input.</summary>
internal static class TwoSessions
{
    [DllImport("sessions", EntryPoint = "start_session", BestFitMapping = false)]
    private static extern int StartSession([MarshalAs(UnmanagedType.LPUTF8Str)] string settings);

    public static int Run(string[] args)
    {
        Before();
        if (StartSession(args[0]) <= 0)
        {
            return 1;
        }
        Console.ReadLine();
        After();
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Before() => Work(30);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void After() => Work(70);

    [MethodImpl(MethodImplOptions.NoInlining)]
    internal static void Work(int exceptions)
    {
        for (int i = 0; i < exceptions; i++)
        {
            try
            {
                throw new FormatException();
            }
            catch (FormatException)
            {
            }
        }
        Spin.Burn(0.5);
    }
}
