// A small shop, with one endpoint for each kind of cost that a profile can show:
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
app.Run();
