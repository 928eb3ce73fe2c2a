// A service that is healthy until a request plants one of the faults that a dump is to show.
// The tests find a line by the comment at its end.
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Threading.Channels;
using Ailing;

WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Logging.AddFilter("Microsoft.AspNetCore", LogLevel.Warning);
WebApplication app = builder.Build();
var bank = new Bank();
Idle.Start();
app.MapGet("/arrived", () => Bank.Arrived);
app.MapGet("/transfer/{id}", (int id) => bank.Transfer(id));
app.MapGet("/cross/{turn}", (int turn) => turn == 0 ? Bank.Forward() : Bank.Backward());
app.MapGet("/queue", bank.Queue);
app.MapGet("/abandon", Bank.Abandon);
app.MapGet("/deadlock", Faults.Deadlock);
app.MapGet("/finalizer", Faults.BlockFinalizer);
app.MapGet("/leak", new Faults().Leak);
app.MapGet("/crash", () => new Thread(Faults.Crash).Start());
app.MapGet("/overflow", () => new Thread(() => Faults.Recurse(0), 256 << 10).Start());
app.MapGet("/abort", Faults.Abort);
app.Run();

namespace Ailing
{
    /// Waits in every way that a healthy service does.
    static class Idle
    {
        static readonly SemaphoreSlim signal = new(0), outer = new(1), inner = new(1);
        static readonly Channel<int> channel = Channel.CreateUnbounded<int>();
        static readonly TaskCompletionSource shared = new();
        static readonly TcpListener listener = new(IPAddress.Loopback, 0);
        static readonly CancellationTokenSource stopping = new();

        public static void Start()
        {
            listener.Start();
            for (int i = 0; i < 20; i++)
                _ = Work();
            _ = Task.WhenAll(Tick(), Nap(), Accept(), Consume(), Share(), Share(), HoldInner(), HoldOuter(),
                             TakeTurns(), Pool());
        }

        static async Task Work() => await signal.WaitAsync(stopping.Token); // signal
        static async Task Nap() => await Task.Delay(TimeSpan.FromHours(1)); // nap
        static async Task Accept() => await listener.AcceptSocketAsync(); // accept
        static async Task Share() => await shared.Task; // share
        static async Task Pool() => await Pooled();

        [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder))]
        static async ValueTask Pooled() => await Task.WhenAny(Task.Delay(3_600_000), shared.Task); // pooled

        static async Task Tick()
        {
            using var timer = new PeriodicTimer(TimeSpan.FromHours(1));
            await timer.WaitForNextTickAsync(); // tick
        }

        static async Task Consume()
        {
            await foreach (int item in channel.Reader.ReadAllAsync()) // consume
                Console.WriteLine(item);
        }

        static async Task HoldInner()
        {
            await inner.WaitAsync();
            try { await Task.Delay(TimeSpan.FromHours(1)); } // holds inner
            finally { inner.Release(); }
        }

        static async Task TakeInner() => await inner.WaitAsync(); // takes inner

        static async Task HoldOuter()
        {
            await outer.WaitAsync();
            try { await TakeInner(); }
            finally { outer.Release(); }
        }

        static async Task TakeTurns()
        {
            var own = new SemaphoreSlim(1);
            await own.WaitAsync();
            own.Release();
            await TakeInner();
            own.Release();
        }
    }

    sealed class Bank
    {
        static readonly SemaphoreSlim left = new(1), right = new(1);
        static readonly TaskCompletionSource crossed = new();
        readonly SemaphoreSlim gate = new(1, 1), lost = new(0);
        public static int Arrived;

        static Task Arrive(Task task)
        {
            Interlocked.Increment(ref Arrived);
            return task;
        }

        public async Task<int> Transfer(int id)
        {
            Interlocked.Increment(ref Arrived);
            await gate.WaitAsync(); // queues at the gate
            try
            {
                return id + await Balance(); // holds the gate
            }
            finally
            {
                gate.Release();
            }
        }

        async Task<int> Balance()
        {
            await Task.Yield();
            await gate.WaitAsync(); // wants the gate again
            gate.Release();
            return 1;
        }

        public static async Task Forward()
        {
            await left.WaitAsync();
            try
            {
                await Arrive(crossed.Task);
                await right.WaitAsync(); // wants right
                right.Release();
            }
            finally { left.Release(); }
        }

        public static async Task Backward()
        {
            await right.WaitAsync();
            try
            {
                crossed.SetResult();
                Interlocked.Increment(ref Arrived);
                await left.WaitAsync(); // wants left
                left.Release();
            }
            finally { right.Release(); }
        }

        public async Task Queue() => await Arrive(lost.WaitAsync()); // queues for ever

        public static async Task Abandon() => await Arrive(new TaskCompletionSource().Task); // abandoned
    }

    sealed class Faults
    {
        sealed record Customer(string Country);

        sealed class Handle
        {
            ~Handle() => Thread.Sleep(Timeout.Infinite); // blocks the finalizer
        }

        static readonly List<Customer> customers = [];
        readonly List<byte[]> pictures = [];

        public void Leak()
        {
            for (int i = 0; i < 1000; i++)
                pictures.Add(new byte[50_000]);
            for (int i = 0; i < 100_000; i++)
                customers.Add(new Customer(string.Concat("Password=hunter2;Country=", "Saint Vincent and the Grenadines".AsSpan())));
        }

        public static void Deadlock()
        {
            object a = new(), b = new();
            Both(both => Cross(a, b, both), both => Cross(b, a, both));
#if NET9_0_OR_GREATER
            Lock c = new(), d = new();
            Both(both => Cross(c, d, both), both => Cross(d, c, both));
#endif
        }

        static void Both(params Action<Barrier>[] bodies)
        {
            Barrier both = new(3);
            Thread[] threads = [.. bodies.Select(body => new Thread(() => body(both)) { IsBackground = true })];
            Array.ForEach(threads, thread => thread.Start());
            both.SignalAndWait();
            do Thread.Sleep(200);
            while (!threads.All(thread => thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin)));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Cross(object first, object second, Barrier both)
        {
            lock (first)
            {
                both.SignalAndWait();
                lock (second) { } // crosses monitors
            }
        }

#if NET9_0_OR_GREATER
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Cross(Lock first, Lock second, Barrier both)
        {
            lock (first)
            {
                // The compiler gives this lock no line of its own.
                both.SignalAndWait(); lock (second) { } // crosses locks
            }
        }
#endif

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Litter()
        {
            for (int i = 0; i < 10; i++)
                _ = new Handle();
        }

        public static void BlockFinalizer()
        {
            Litter();
            GC.Collect();
            Thread.Sleep(300);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Parse() => throw new FormatException("no \u001b[2Jprice"); // the cause

        public static void Crash()
        {
            try { Parse(); }
            catch (FormatException cause) { throw new InvalidOperationException("Password=hunter2; failed", cause); }
        }

        [System.Runtime.InteropServices.DllImport("libc")]
        static extern void abort();

        public static void Abort() => abort(); // aborts

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Recurse(int depth) => Recurse(depth + 1) + 1; // recurses
    }
}
