namespace Faults;

// A new buffer for each message, where one from a pool would do.
static class AllocationRate
{
    public static void Run()
    {
        for (int i = 0; i < 50_000; i++)
            ReadMessage();
    }

    static void ReadMessage() => Work.Latest = new byte[80_000];
}
