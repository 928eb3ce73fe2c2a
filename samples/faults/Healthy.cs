using System.Diagnostics;
using System.Net;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;

namespace Faults;

// A service with nothing wrong. It calls itself over HTTPS, and plays the part of a SQL client.
static class Healthy
{
    static readonly DiagnosticListener SqlClient = new("SqlClientDiagnosticListener");

    public static void Run() => ServeAndCall().Wait();

    static async Task ServeAndCall()
    {
        using var key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
        using X509Certificate2 certificate =
            new CertificateRequest("CN=localhost", key, HashAlgorithmName.SHA256)
                .CreateSelfSigned(DateTimeOffset.Now.AddDays(-1), DateTimeOffset.Now.AddDays(1));
        WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
        builder.Logging.ClearProviders();
        builder.WebHost.ConfigureKestrel(kestrel =>
            kestrel.Listen(IPAddress.Loopback, 0, listen => listen.UseHttps(certificate)));
        await using WebApplication app = builder.Build();
        app.Run(Serve);
        await app.StartAsync();

        using var client = new HttpClient(new HttpClientHandler
        {
            UseProxy = false,
            ServerCertificateCustomValidationCallback =
                (_, offered, _, _) => certificate.Equals(offered),
        });
        client.BaseAddress = new Uri($"https://localhost:{new Uri(app.Urls.First()).Port}");
        for (int i = 0; i < 20; i++)
            (await client.GetAsync(i % 5 == 4 ? "/missing" : "/orders")).Dispose();
        await app.StopAsync();
    }

    static async Task Serve(HttpContext context)
    {
        if (context.Request.Path != "/orders")
        {
            context.Response.StatusCode = StatusCodes.Status404NotFound;
            return;
        }
        await Query("SELECT Id FROM Orders");
        await context.Response.WriteAsync("[]");
    }

    static async Task Query(string text)
    {
        var command = new { Command = new { CommandText = text } };
        SqlClient.Write("System.Data.SqlClient.WriteCommandBefore", command);
        await Task.Delay(30);
        SqlClient.Write("System.Data.SqlClient.WriteCommandAfter", command);
    }
}
