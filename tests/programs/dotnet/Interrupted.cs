using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>`Interrupted setuid|exec FILE` makes a call that stops the agent, and then works on.</summary>
internal static class Interrupted
{
    // Through the global scope, as a native library would call them: a handle of libc skips the hooks.
    private static T Find<T>(string name) => Marshal.GetDelegateForFunctionPointer<T>(
        NativeLibrary.GetExport(NativeLibrary.GetMainProgramHandle(), name));

    private delegate uint GetUser();

    private delegate int SetUser(uint user);

    private delegate int Execute(string path, nint[] arguments);

    public static int Run(string[] args)
    {
        int result = args[0] == "setuid"
            ? Find<SetUser>("setuid")(Find<GetUser>("getuid")())
            : Find<Execute>("execv")(args[1], [0]);
        Console.WriteLine(result);
        After();
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void After() => TwoSessions.Work(70);
}
