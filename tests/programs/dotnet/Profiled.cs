using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Net;
using System.Net.Sockets;

namespace Scenarios;

/// <summary>
/// `Profiled` does a little of what each profile records, and prints the arguments that its
/// provider got. `Profiled COUNT` writes that many events of 60 KB instead.
/// </summary>
internal static class Profiled
{
    [EventSource(Name = "Shop-Checkout")]
    private sealed class Checkout : EventSource
    {
        public static class Keywords
        {
            public const EventKeywords Payments = (EventKeywords)0x10;
        }

        [Event(1)]
        public void Ordered(string item) => WriteEvent(1, item);

        [Event(2, Keywords = Keywords.Payments)]
        public void Paid() => WriteEvent(2);

        [Event(3, Level = EventLevel.Verbose)]
        public void Browsed() => WriteEvent(3);

        protected override void OnEventCommand(EventCommandEventArgs command)
        {
            if (command.Command == EventCommand.Enable && command.Arguments is { } arguments)
            {
                foreach (var (key, value) in arguments)
                {
                    Console.WriteLine($"{key} is {value}");
                }
            }
        }
    }

    public static int Run(string[] args)
    {
        using var checkout = new Checkout();
        string item = new('x', args.Length > 0 ? 30_000 : 1);
        for (int i = args.Length > 0 ? int.Parse(args[0]) : 1; i > 0; i--)
        {
            checkout.Ordered(item);
        }
        if (args.Length == 0)
        {
            checkout.Paid();
            checkout.Browsed();
            ThrowAndCollect();
            Contend();
            Request();
            using var database = new DiagnosticListener("SqlClientDiagnosticListener");
            database.Write("System.Data.SqlClient.WriteCommandBefore", new { Operation = "Read" });
        }
        return 0;
    }

    private static void ThrowAndCollect()
    {
        try
        {
            throw new FormatException();
        }
        catch (FormatException)
        {
            GC.KeepAlive(new byte[1_000_000]);
            GC.Collect();
        }
    }

    private static void Contend()
    {
        object gate = new();
        var waiter = new Thread(() => { lock (gate) { } });
        lock (gate)
        {
            waiter.Start();
            while ((waiter.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0)
            {
                Thread.Sleep(10);
            }
            Thread.Sleep(50);
        }
        waiter.Join();
    }

    private static void Request()
    {
        using var server = new TcpListener(IPAddress.Loopback, 0);
        server.Start();
        using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
        var response = client.GetAsync($"http://{server.LocalEndpoint}/");
        using var connection = server.AcceptSocket();
        connection.Receive(new byte[4096]);
        connection.Send("HTTP/1.1 204 No Content\r\n\r\n"u8);
        response.Wait();
    }
}
