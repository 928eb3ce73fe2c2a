namespace Faults;

// Every thread needs one lock, and holds it while it waits for a slow disk.
static class Contention
{
    static readonly List<decimal> Ledger = [];

    public static void Run()
    {
        Thread[] clerks = [.. Enumerable.Range(0, 6).Select(_ => new Thread(Serve))];
        Array.ForEach(clerks, clerk => clerk.Start());
        Array.ForEach(clerks, clerk => clerk.Join());
    }

    static void Serve()
    {
        for (int i = 0; i < 8; i++)
        {
            PostEntry();
            Thread.Sleep(1);
        }
    }

    static void PostEntry()
    {
        lock (Ledger)
            Thread.Sleep(20);
    }
}
