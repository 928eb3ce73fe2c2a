using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>
/// `Naps SECONDS` has threads that sleep and work in turn, and threads that wait in other ways. It
/// prints, as JSON, the microseconds that each of the first kind spent in Sleep and in Work.
/// </summary>
internal static class Naps
{
    private static readonly object Gate = new();

    public static int Run(string[] args)
    {
        double seconds = double.Parse(args[0]);
        Monitor.Enter(Gate);
        foreach (ThreadStart wait in new ThreadStart[] { OnLock, OnSocket, OnTask, InLibc })
        {
            new Thread(wait) { IsBackground = true }.Start();
        }
        string brief = "";
        var other = new Thread(() => brief = Brief(seconds));
        other.Start();
        string lengthy = Lengthy(seconds);
        other.Join();
        Console.WriteLine($"{{\"Brief\": {brief}, \"Lengthy\": {lengthy}}}");
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static string Brief(double seconds) => Alternate(seconds, 1, 10);

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static string Lengthy(double seconds) => Alternate(seconds, 60, 120);

    private static string Alternate(double seconds, int shortest, int longest)
    {
        var random = new Random(1);
        double slept = 0, worked = 0;
        while (slept + worked < seconds * 1e6)
        {
            int milliseconds = random.Next(shortest, longest + 1);
            long start = Stopwatch.GetTimestamp();
            Sleep(milliseconds);
            long woke = Stopwatch.GetTimestamp();
            Work(milliseconds / 3e3);
            slept += Stopwatch.GetElapsedTime(start, woke).TotalMicroseconds;
            worked += Stopwatch.GetElapsedTime(woke).TotalMicroseconds;
        }
        return $"{{\"Sleep\": {(long)slept}, \"Work\": {(long)worked}}}";
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static void Sleep(int milliseconds) => Thread.Sleep(milliseconds);

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static void Work(double seconds)
    {
        for (double end = ThreadClock.Seconds() + seconds; ThreadClock.Seconds() < end;)
        {
            Thread.SpinWait(100);
        }
    }

    private static void OnLock() => Monitor.Enter(Gate);

    private static void OnTask() => new TaskCompletionSource().Task.Wait();

    private static void OnSocket()
    {
        using Socket socket = new(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        socket.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        socket.Receive(new byte[1]);
    }

    // Only its frame pointer says where a frame with stackalloc ends, and poll does not save that.
    private static void InLibc()
    {
        Span<byte> unused = stackalloc byte[Environment.ProcessorCount * 64];
        _ = Poll(ref unused[0], 0, -1);
    }

    [DllImport("libc", EntryPoint = "poll")]
    private static extern int Poll(ref byte descriptors, nuint count, int timeout);
}
