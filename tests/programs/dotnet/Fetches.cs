using System.Diagnostics.Tracing;
using System.Net;
using System.Net.Security;
using System.Net.Sockets;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;

namespace Scenarios;

/// <summary>
/// `Fetches COUNT [ROUNDS]` has COUNT requests to its own TLS server under way at once.
/// The answer to /N has the status 200 + N, and the answers come in the reverse order.
/// </summary>
internal static class Fetches
{
    /// <summary>The runtime repeats ids only among the children of another activity.</summary>
    [EventSource(Name = "Fetches")]
    private sealed class Parent : EventSource
    {
        [Event(1)]
        public void BatchStart() => WriteEvent(1);
    }

    public static int Run(string[] args)
    {
        using var parent = new Parent();
        parent.BatchStart();
        int rounds = args.Length > 1 ? int.Parse(args[1]) : 1;
        for (int round = 0; round < rounds; round++)
            RunAsync(int.Parse(args[0])).Wait();
        return 0;
    }

    private static async Task RunAsync(int count)
    {
        using var key = ECDsa.Create(ECCurve.NamedCurves.nistP256);
        using var certificate = new CertificateRequest("CN=localhost", key, HashAlgorithmName.SHA256)
            .CreateSelfSigned(DateTimeOffset.Now.AddDays(-1), DateTimeOffset.Now.AddDays(1));
        using var server = new TcpListener(IPAddress.Loopback, 0);
        server.Start();
        int port = ((IPEndPoint)server.LocalEndpoint).Port;

        var handler = new SocketsHttpHandler { UseProxy = false };
        handler.SslOptions.RemoteCertificateValidationCallback =
            (_, shown, _, _) => shown?.GetCertHashString() == certificate.GetCertHashString();
        using var client = new HttpClient(handler);
        var responses = Enumerable.Range(0, count)
            .Select(number => Fetch(client, $"https://localhost:{port}/{number}")).ToArray();

        var asked = new SslStream[count];
        for (int i = 0; i < count; i++)
        {
            var stream = new SslStream(new NetworkStream(await server.AcceptSocketAsync(), true));
            await stream.AuthenticateAsServerAsync(certificate);
            string request = await new StreamReader(stream).ReadLineAsync() ?? "";
            asked[int.Parse(request.Split(' ')[1][1..])] = stream;
        }
        for (int number = count - 1; number >= 0; number--)
        {
            await asked[number].WriteAsync(System.Text.Encoding.ASCII.GetBytes(
                $"HTTP/1.1 {200 + number} OK\r\nContent-Length: 0\r\n\r\n"));
            await responses[number];
        }
    }

    private static async Task Fetch(HttpClient client, string url)
    {
        using var response = await client.GetAsync(url);
    }
}
