using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Text;

namespace Scenarios;

// Indiscreet THROWS MEGABYTES: has something in every view, and tells a secret in every way it can.
internal static class Indiscreet
{
    private static readonly object Gate = new();
    private static byte[]? garbage;

    public static int Run(string[] args)
    {
        Throw(int.Parse(args[0], null));
        Allocate(int.Parse(args[1], null));
        Contend();
        Request();
        Query();
        using var log = new Log();
        log.SignedIn("hunter2-user", 7, Encoding.UTF8.GetBytes("hunter2-bytes"));
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Throw(int count)
    {
        for (int i = 0; i < count; i++)
        {
            try
            {
                throw new InvalidOperationException("hunter2-message </script><img src=x onerror=alert(1)><!--");
            }
            catch (InvalidOperationException)
            {
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Allocate(int megabytes)
    {
        for (int i = 1; i <= megabytes * 1000; i++)
        {
            garbage = new byte[1000];
            if (i % 10_000 == 0)
            {
                GC.Collect();
            }
        }
        GC.KeepAlive(garbage);
    }

    private static void Contend()
    {
        var waiter = new Thread(Wait) { Name = "hunter2-thread" };
        lock (Gate)
        {
            waiter.Start();
            while ((waiter.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0)
            {
                Thread.Sleep(10);
            }
            Thread.Sleep(200);
        }
        waiter.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Wait()
    {
        lock (Gate)
        {
            garbage = null;
        }
    }

    private static void Request()
    {
        using var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        using var handler = new SocketsHttpHandler { UseProxy = false };
        using var client = new HttpClient(handler);
        Task<string> reply = client.GetStringAsync(new Uri($"http://{listener.LocalEndpoint}/hunter2-path?key=hunter2-query"));
        using Socket socket = listener.AcceptSocket();
        socket.Receive(new byte[4096]);
        socket.Send("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"u8);
        reply.Wait();
    }

    // As SqlClient reports a command.
    private static void Query()
    {
        using var source = new DiagnosticListener("SqlClientDiagnosticListener");
        var connection = new { ConnectionString = "Server=db;Password=hunter2-connection" };
        var command = new { CommandText = "SELECT 'hunter2-sql'", Connection = connection };
        source.Write("System.Data.SqlClient.WriteCommandBefore", new { Command = command });
        source.Write("System.Data.SqlClient.WriteCommandAfter", new { Command = command });
    }

    [EventSource(Name = "Shop-Accounts")]
    private sealed class Log() : EventSource(EventSourceSettings.EtwSelfDescribingEventFormat)
    {
        [Event(1)]
        public void SignedIn(string user, int attempts, byte[] token) => WriteEvent(1, user, attempts, token);
    }
}
