using System.Collections.Immutable;
using System.Runtime.InteropServices;

namespace Embed;

/// <summary>selftrace.h for C#. Copy this file; libselftrace.so must be where DllImport looks.</summary>
public static class Selftrace
{
    private const string Library = "selftrace";
    private const int TextSize = 4096;

    // The runtime calls Relabel whenever a thread enters or leaves a flow, as at each await.
    private static readonly AsyncLocal<ImmutableDictionary<string, string>?> Labels = new(Relabel);

    /// <summary>Starts a session from the text of an INI file, and returns its id.</summary>
    public static int Start(string? settings = null, string? output = null)
    {
        using var error = new Text();
        var options = new StartOptions
        {
            Size = Marshal.SizeOf<StartOptions>(),
            Settings = settings,
            Output = output,
            Error = error.Address,
            ErrorSize = TextSize,
        };
        return Check(NativeStart(in options), error.ToString());
    }

    /// <summary>Returns once the session's trace is written.</summary>
    public static void Stop(int session) => Check(NativeStop(session), "cannot stop the session");

    /// <summary>Saves the recording so far, and returns the path of its folder.</summary>
    public static string Snapshot(string? name = null, int session = 0)
    {
        using var path = new Text();
        using var error = new Text();
        var options = new SnapshotOptions
        {
            Size = Marshal.SizeOf<SnapshotOptions>(),
            Session = session,
            Reserved = 0,
            Name = name,
            Path = path.Address,
            PathSize = TextSize,
            Error = error.Address,
            ErrorSize = TextSize,
        };
        Check(NativeSnapshot(in options), error.ToString());
        return path.ToString();
    }

    /// <summary>Marks this moment in every session.</summary>
    public static void Mark(string text) => _ = NativeMark(text);

    /// <summary>Labels the samples of this flow, on whichever thread, until the result is disposed.</summary>
    public static IDisposable Label(string key, string value)
    {
        var before = Labels.Value;
        Labels.Value = (before ?? ImmutableDictionary<string, string>.Empty).SetItem(key, value);
        return new Scope(before);
    }

    private static void Relabel(AsyncLocalValueChangedArgs<ImmutableDictionary<string, string>?> change)
    {
        _ = NativeLabel(null, null);
        foreach (var (key, value) in change.CurrentValue ?? ImmutableDictionary<string, string>.Empty)
        {
            _ = NativeLabel(key, value);
        }
    }

    private static int Check(int result, string message) =>
        result >= 0 ? result : throw new InvalidOperationException($"{message} (errno {-result})");

    [DllImport(Library, EntryPoint = "selftrace_start")]
    private static extern int NativeStart(in StartOptions options);

    [DllImport(Library, EntryPoint = "selftrace_stop")]
    private static extern int NativeStop(int session);

    [DllImport(Library, EntryPoint = "selftrace_snapshot")]
    private static extern int NativeSnapshot(in SnapshotOptions options);

    // On Linux, strings are passed as UTF-8.
    [DllImport(Library, EntryPoint = "selftrace_mark")]
    private static extern int NativeMark(string text);

    [DllImport(Library, EntryPoint = "selftrace_label")]
    private static extern int NativeLabel(string? key, string? value);

    private struct StartOptions
    {
        public nint Size;
        public string? Settings;
        public string? Output;
        public nint Error;
        public nint ErrorSize;
    }

    private struct SnapshotOptions
    {
        public nint Size;
        public int Session;
        public int Reserved;
        public string? Name;
        public nint Path;
        public nint PathSize;
        public nint Error;
        public nint ErrorSize;
    }

    private sealed class Scope(ImmutableDictionary<string, string>? before) : IDisposable
    {
        public void Dispose() => Labels.Value = before;
    }

    private sealed class Text : IDisposable
    {
        public Text() => Marshal.WriteByte(Address, 0);

        public nint Address { get; } = Marshal.AllocHGlobal(TextSize);

        public override string ToString() => Marshal.PtrToStringUTF8(Address)!;

        public void Dispose() => Marshal.FreeHGlobal(Address);
    }
}
