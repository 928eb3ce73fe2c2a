namespace Faults;

// Sessions live just long enough to be copied from one generation to the next.
static class GcTime
{
    sealed record Session(int Id, Session? Previous);

    public static void Run()
    {
        var recent = new Session[400_000];
        while (GC.GetTotalPauseDuration() < TimeSpan.FromSeconds(1))
            RenewSessions(recent);
    }

    static void RenewSessions(Session[] recent)
    {
        for (int i = 0; i < recent.Length; i++)
            recent[i] = new Session(i, new Session(-i, null));
    }
}
