using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Service;

internal readonly record struct SessionEntry(long Key, long Value);

// One planted fault for each page of docs/incidents.
internal sealed class Incidents
{
    private const int Megabyte = 1 << 20;

    private readonly object ledger = new();
    private readonly List<SessionEntry[]> sessions = [];
    private readonly SemaphoreSlim account = new(1);

    // A CPU spike; under a CPU limit, throttling.
    public static long RepriceCatalog(int rounds)
    {
        long price = 1;
        for (long i = 0; i < rounds * 1_000_000L; i++)
        {
            price = (price * 31 + i) % 1_000_003;
        }
        return price;
    }

    // A managed leak: sessions never expire.
    public int RememberSessions(int megabytes)
    {
        lock (sessions)
        {
            for (int i = 0; i < megabytes * 16; i++)
            {
                var entries = new SessionEntry[Megabyte / 16 / Unsafe.SizeOf<SessionEntry>()];
                Array.Fill(entries, new SessionEntry(i, Stopwatch.GetTimestamp()));
                sessions.Add(entries);
            }
            return sessions.Count;
        }
    }

    // A native leak: the buffer is never freed.
    public static int RenderThumbnails(int megabytes)
    {
        nint pixels = Marshal.AllocHGlobal(megabytes * Megabyte);
        for (int offset = 0; offset < megabytes * Megabyte; offset += 1024)
        {
            Marshal.WriteByte(pixels, offset, 1);
        }
        return megabytes;
    }

    // A lock convoy: slow work is done while every other payment waits.
    public string PostPayment()
    {
        lock (ledger)
        {
            return WriteAuditLog();
        }
    }

    private static string WriteAuditLog()
    {
        Thread.Sleep(200);
        return "posted\n";
    }

    // Sync-over-async: a worker blocks on a task that needs another worker to finish.
    [MethodImpl(MethodImplOptions.NoInlining)] // into a dynamic method, where it would have no frame
    public static string QuoteShipping() => AskCarrierAsync().Result.ToUpperInvariant();

    private static async Task<string> AskCarrierAsync()
    {
        await Task.Delay(100);
        return "two days\n";
    }

    // An async hang: a SemaphoreSlim cannot be entered twice, not even by the same request.
    public async Task<string> RefundAsync()
    {
        await account.WaitAsync();
        try
        {
            return $"refunded; the balance is {await ReadBalanceAsync()}\n";
        }
        finally
        {
            account.Release();
        }
    }

    private async Task<int> ReadBalanceAsync()
    {
        await account.WaitAsync();
        account.Release();
        return 100;
    }
}
