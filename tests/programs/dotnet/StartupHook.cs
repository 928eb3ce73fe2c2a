using Scenarios;

/// <summary>
/// With this assembly in DOTNET_STARTUP_HOOKS, any program starts and ends threads all its life.
/// The runtime looks for this name, outside any namespace.
/// </summary>
internal static class StartupHook
{
    private static int churned;

    public static void Initialize()
    {
        AppDomain.CurrentDomain.ProcessExit += (_, _) => Console.WriteLine($"{churned} threads churned");
        new Thread(Churn) { IsBackground = true }.Start();
    }

    private static void Churn()
    {
        while (true)
        {
            // A few live long enough to be sampled.
            double seconds = churned % 40 == 0 ? 0.011 : 0;
            var thread = new Thread(() => Spin.Burn(seconds)) { Name = $"churn {churned}" };
            thread.Start();
            thread.Join();
            churned++;
            Thread.Sleep(25);
        }
    }
}
