namespace Embed;

/// <summary>
/// Keeps a flight recording of itself, labels its requests, and prints the path of a snapshot:
/// selftrace report "$(LD_LIBRARY_PATH=build/lib dotnet Embed.dll)" labels
/// </summary>
internal static class Program
{
    private static async Task Main()
    {
        int session = Selftrace.Start("[recorder]\nwindow = 1m");
        await Task.WhenAll(Serve("acme", "/cart"), Serve("globex", "/search"), Serve("acme", "/search"));
        Selftrace.Mark("all requests are served");
        Console.WriteLine(Selftrace.Snapshot("requests"));
        Selftrace.Stop(session);
    }

    private static async Task Serve(string tenant, string route)
    {
        using var byTenant = Selftrace.Label("tenant", tenant);
        using var byRoute = Selftrace.Label("route", route);
        for (int step = 0; step < 10; step++)
        {
            await Task.Delay(1);
            _ = route == "/cart" ? PriceCart() : Search();
        }
    }

    private static long PriceCart() => Work(10_000_000) + 1;

    private static long Search() => Work(20_000_000) + 2;

    private static long Work(int steps)
    {
        long state = 1;
        for (int i = 0; i < steps; i++)
        {
            state = (state * 6364136223846793005) ^ i;
        }
        return state;
    }
}
