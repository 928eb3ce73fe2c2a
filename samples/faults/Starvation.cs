namespace Faults;

// Requests block the pool's threads on a task, where they should await it.
static class Starvation
{
    static readonly TaskCompletionSource<int> Price = new();

    public static void Run()
    {
        int cores = Environment.ProcessorCount;
        Task[] requests = [.. Enumerable.Range(0, 2 * cores + 100).Select(_ => Task.Run(GetPrice))];
        do
            Thread.Sleep(4_500);
        while (ThreadPool.ThreadCount < cores + 8);
        Price.SetResult(42);
        Task.WaitAll(requests);
    }

    static int GetPrice() => Price.Task.Result + 1;
}
