using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>
/// Holds objects whose counts and sizes are known. Each line of input, `WHAT COUNT`, adds some,
/// and is answered with "ready".
/// </summary>
internal static class Hoard
{
    // 32 bytes, and 128 in its array.
    private sealed class Invoice
    {
        public readonly byte[] Scan = new byte[104];
        public readonly long Number = Environment.TickCount64;
    }

    // 24 bytes each.
    private sealed class Link(Link? next)
    {
        public readonly Link? Next = next;
    }

    private sealed class Shared;

    private sealed class Sticker;

    private sealed class Visitor
    {
        public void OnTick() => GC.KeepAlive(this);
    }

    private static readonly List<Invoice> UnpaidInvoices = [];
    private static readonly List<Shared> LeftOwner = [];
    private static readonly List<Shared> RightOwner = [];
    private static readonly List<object> Parcels = [];
    private static readonly ConditionalWeakTable<object, Sticker> Stickers = [];
    private static readonly List<byte[]> Blocks = [];
    private static Link? s_chain;
    private static Action? s_ticked;

    private static readonly Dictionary<string, Action> Adders = new()
    {
        ["invoices"] = () => UnpaidInvoices.Add(new Invoice()),
        ["links"] = () => s_chain = new Link(s_chain),
        ["visitors"] = () => s_ticked += new Visitor().OnTick,
        ["shared"] = () =>
        {
            LeftOwner.Add(new Shared());
            RightOwner.Add(LeftOwner[^1]);
        },
        ["stickers"] = () =>
        {
            Parcels.Add(new object());
            Stickers.Add(Parcels[^1], new Sticker());
        },
        ["megabytes"] = () =>
        {
            Blocks.Add(new byte[1_000_000]);
            Array.Fill(Blocks[^1], (byte)1);
        },
        ["undumpable"] = () => Prctl(SetDumpable, 0),
    };

    private const int SetDumpable = 4;

    [DllImport("libc", EntryPoint = "prctl")]
    private static extern int Prctl(int option, nint value);

    private static int Run(string[] args)
    {
        Console.WriteLine("ready");
        while (Console.ReadLine()?.Split(' ') is [string what, string count])
        {
            Action add = Adders[what];
            for (int left = int.Parse(count); left > 0; left--)
            {
                add();
            }
            Console.WriteLine("ready");
        }
        return 0;
    }
}
