namespace Faults;

// A static constructor and a service's constructor both work before the server listens.
static class SlowStart
{
    static class TaxTables
    {
        public static readonly double Rate;

        static TaxTables() => Rate = Compute();

        static double Compute()
        {
            double rate = 0;
            for (TimeSpan end = Work.Cpu + TimeSpan.FromSeconds(2); Work.Cpu < end;)
                for (int i = 1; i < 1_000_000; i++)
                    rate += 1.0 / i;
            return rate;
        }
    }

    sealed class Catalog
    {
        public Catalog()
        {
            for (TimeSpan end = Work.Cpu + TimeSpan.FromSeconds(0.6); Work.Cpu < end;)
                Work.Latest = Enumerable.Range(0, 100_000).Count(id => id % 7 == 0);
        }
    }

    public static void Run()
    {
        WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
        builder.Logging.ClearProviders();
        builder.Services.AddSingleton<Catalog>();
        using WebApplication app = builder.Build();
        app.Services.GetRequiredService<Catalog>();
        Work.Latest = TaxTables.Rate;
        app.Urls.Add("http://127.0.0.1:0");
        app.Start();
        app.StopAsync().Wait();
    }
}
