// A small shop, with one endpoint for each kind of cost that a profile can show, and one for
// each incident of docs/incidents:
//   dotnet run -c Release --project samples/service -- --urls http://127.0.0.1:5000
using Service;

WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Logging.AddFilter("Microsoft.AspNetCore", LogLevel.Warning);
WebApplication app = builder.Build();

var shop = new Shop(orderCount: 5_000);
app.MapGet("/", () => "Try /json, /linq, /alloc or /exception.\n");
app.MapGet("/json", shop.CopyRecentOrders);
app.MapGet("/linq", shop.BestCustomers);
app.MapGet("/alloc", shop.PrintInvoice);
app.MapGet("/exception", shop.CountRejectedOrders);

var incidents = new Incidents();
app.MapGet("/spike", (int rounds = 100) => Incidents.RepriceCatalog(rounds));
app.MapGet("/leak", (int megabytes = 10) => incidents.RememberSessions(megabytes));
app.MapGet("/native-leak", (int megabytes = 10) => Incidents.RenderThumbnails(megabytes));
app.MapGet("/convoy", incidents.PostPayment);
app.MapGet("/sync-over-async", Incidents.QuoteShipping);
app.MapGet("/async-hang", incidents.RefundAsync);
app.Run();
