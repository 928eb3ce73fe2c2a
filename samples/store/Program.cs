// An ordinary service: controllers and minimal APIs over PostgreSQL, with a cache, a background
// worker and calls to a carrier, whose part it plays itself. Only the search and Faults.cs are slow, and only Leaks.cs leaks.
//   dotnet run -c Release --project samples/store -- --urls http://127.0.0.1:5000 \
//       --ConnectionStrings:Store "Host=localhost;Database=store;Username=store"
//   wrk -s samples/store/load.lua http://127.0.0.1:5000 -- '/api/orders/{id}' '/api/products/search?q=lamp{id}'
using System.Globalization;
using Microsoft.AspNetCore.Hosting.Server;
using Microsoft.AspNetCore.Hosting.Server.Features;
using Microsoft.AspNetCore.Http.Features;
using Microsoft.EntityFrameworkCore;
using Serilog;
using Serilog.Events;
using Store;

WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Services.AddSerilog(log => log
    .MinimumLevel.Override("Microsoft.AspNetCore", LogEventLevel.Warning)
    .MinimumLevel.Override("Microsoft.EntityFrameworkCore", LogEventLevel.Warning)
    .MinimumLevel.Override("System.Net.Http", LogEventLevel.Warning)
    .Enrich.FromLogContext()
    .WriteTo.Console(formatProvider: CultureInfo.InvariantCulture));
builder.Services.AddDbContextPool<StoreContext>(options =>
    options.UseNpgsql(builder.Configuration.GetConnectionString("Store")));
builder.Services.AddAutoMapper(typeof(StoreMappings));
builder.Services.AddMemoryCache();
builder.Services.AddHttpClient<CarrierClient>((services, client) => client.BaseAddress = new Uri(
    services.GetRequiredService<IServer>().Features.GetRequiredFeature<IServerAddressesFeature>().Addresses.First()));
builder.Services.AddScoped<OrderService>().AddScoped<CatalogService>().AddScoped<CustomerService>().AddScoped<Faults>().AddScoped<Leaks>();
builder.Services.AddHostedService<DispatchWorker>();
builder.Services.AddProblemDetails().AddHealthChecks();
builder.Services.AddControllers();

WebApplication app = builder.Build();
app.UseExceptionHandler();
app.UseSerilogRequestLogging();
app.MapControllers();
app.MapHealthChecks("/health");
app.MapGet("/api/customers/{id}", async (int id, CustomerService customers, CancellationToken cancel) =>
    await customers.SummarizeAsync(id, cancel) is { } summary ? Results.Ok(summary) : Results.NotFound());
app.MapGet("/api/reports/sales", (CustomerService customers, CancellationToken cancel) =>
    customers.SalesByCountryAsync(cancel));
app.MapGet("/carrier/quotes/{country}", async (string country, int grams) =>
{
    await Task.Delay(2);
    return new Quote(country, 4.5m + (grams / 1000m));
});

Faults.Map(app);

await using (AsyncServiceScope scope = app.Services.CreateAsyncScope())
{
    await Seed.FillAsync(scope.ServiceProvider.GetRequiredService<StoreContext>());
}
await app.RunAsync();
