using System.Text.RegularExpressions;
using Microsoft.EntityFrameworkCore;

namespace Store;

// Each endpoint has one fault that a finding of selftrace names.
public sealed class Faults(StoreContext db, IHttpClientFactory clients)
{
    private static readonly SemaphoreSlim ExportSlot = new(0);

    public static void Map(WebApplication app)
    {
        app.MapGet("/api/customers/{id:int}/suggestions", (int id, Faults faults) => faults.SuggestAsync(id));
        app.MapGet("/api/orders/{id}/tracking", (int id, Faults faults) => faults.TrackAsync(id));
        app.MapGet("/api/orders/{id}/export", (int id, Faults faults, CancellationToken cancel) => faults.ExportAsync(id, cancel));
        app.MapGet("/api/coupons/{code}", (string code) => IsCoupon(code));
        app.MapGet("/api/orders/{id}/receipt", (int id, Leaks leaks) => leaks.ReceiptAsync(id));
        app.MapGet("/api/orders/{id}/preview", (int id, Leaks leaks) => leaks.PreviewAsync(id));
        app.MapGet("/api/orders/{id}/archive", (int id, Leaks leaks) => leaks.ArchiveAsync(id));
        app.MapGet("/carrier/parcels/{id}", async (int id) =>
        {
            await Task.Delay(400);
            return "in transit";
        });
    }

    // A query in a loop.
    public async Task<List<string>> SuggestAsync(int customer)
    {
        List<string> names = [];
        for (int i = 0; i < 40; i++)
        {
            int id = 1 + ((customer + i) % 200);
            names.Add(await db.Products.Where(product => product.Id == id).Select(product => product.Name).FirstAsync());
        }
        return names;
    }

    // A slow dependency.
    public async Task<object> TrackAsync(int id)
    {
        Order order = await db.Orders.AsNoTracking().FirstAsync(order => order.Id == id);
        string where = await clients.CreateClient(nameof(CarrierClient)).GetStringAsync($"/carrier/parcels/{id}");
        return new { order.PlacedAt, where };
    }

    // A request that never ends: nobody releases the slot.
    public async Task<int> ExportAsync(int id, CancellationToken cancel)
    {
        int lines = await db.Orders.Where(order => order.Id == id).SelectMany(order => order.Lines).CountAsync(cancel);
        await ExportSlot.WaitAsync(cancel);
        return lines;
    }

    // Lasting JIT work.
    public static bool IsCoupon(string code) =>
        new Regex(@"^([A-Z]{2,6}-)?\d{1,4}(-[a-z]+)*$", RegexOptions.Compiled).IsMatch(code);
}
