using System.Collections.Concurrent;
using System.Runtime.InteropServices;
using Microsoft.EntityFrameworkCore;

namespace Store;

// Two endpoints that leak, and one whose cache only looks as if it did.
public sealed class Leaks(StoreContext db)
{
    private const int PageSize = 40_000;
    private const int MostPreviews = 1500;
    private static readonly ConcurrentDictionary<string, byte[]> Receipts = [];
    private static readonly ConcurrentQueue<byte[]> Previews = [];

    // A cache whose key never comes again.
    public async Task<int> ReceiptAsync(int id)
    {
        Order order = await db.Orders.AsNoTracking().FirstAsync(order => order.Id == id);
        byte[] receipt = new byte[PageSize];
        Receipts[$"{id} {DateTime.UtcNow:O}"] = Print(order, receipt);
        return receipt.Length;
    }

    // A cache that fills, and then lets go of its oldest entries.
    public async Task<int> PreviewAsync(int id)
    {
        Order order = await db.Orders.AsNoTracking().FirstAsync(order => order.Id == id);
        Previews.Enqueue(Print(order, new byte[PageSize]));
        if (Previews.Count > MostPreviews)
            Previews.TryDequeue(out _);
        return Previews.Count;
    }

    // A zlib stream that never gets its deflateEnd.
    public async Task<int> ArchiveAsync(int id)
    {
        Order order = await db.Orders.AsNoTracking().FirstAsync(order => order.Id == id);
        return OpenArchive(order);
    }

    private static int OpenArchive(Order order)
    {
        const int streamSize = 112, deflated = 8, windowBits = 9, memoryLevel = 8;
        return deflateInit2_(new byte[streamSize], order.Id % 9 + 1, deflated, windowBits, memoryLevel, 0, "1.2", streamSize);
    }

    private static byte[] Print(Order order, byte[] page)
    {
        page.AsSpan().Fill((byte)order.Id);
        return page;
    }

    [DllImport("libz.so.1")]
    private static extern int deflateInit2_(byte[] stream, int level, int method, int windowBits, int memoryLevel, int strategy, string version, int streamSize);
}
