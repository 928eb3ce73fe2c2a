namespace Scenarios;

/// Slots: has semaphores of two slots, each of which a holder awaits again.
static class Slots
{
    static readonly SemaphoreSlim shared = new(2), full = new(2), bounded = new(2, 2);
    static readonly TaskCompletionSource taken = new();

    static async Task WantShared() => await shared.WaitAsync();

    // It is the caller in two stacks, and holds one slot.
    static async Task HoldShared()
    {
        await shared.WaitAsync();
        try { await Task.WhenAll(WantShared(), WantShared()); }
        finally { shared.Release(); }
    }

    static async Task HoldFull()
    {
        await full.WaitAsync();
        try { await taken.Task; await full.WaitAsync(); }
        finally { full.Release(); }
    }

    static async Task HoldBounded()
    {
        await bounded.WaitAsync();
        try { await bounded.WaitAsync(); }
        finally { bounded.Release(); }
    }

    public static int Run(string[] args)
    {
        shared.Wait();
        bounded.Wait();
        Task[] tasks = [HoldShared(), HoldFull(), HoldFull(), HoldBounded()];
        taken.SetResult();
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
        return tasks.Length;
    }
}
