namespace Faults;

// Each batch ends with a full collection that nothing needed.
static class Gen2Rate
{
    public static void Run()
    {
        for (int i = 0; i < 10; i++)
        {
            Thread.Sleep(10);
            TidyUp();
        }
    }

    static void TidyUp()
    {
        GC.Collect();
        Work.Latest = null;
    }
}
