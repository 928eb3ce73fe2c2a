namespace Faults;

// A line is built by copying it again for each word. The processor's cache sets how much is
// allocated between collections; DOTNET_GCgen0size=400000 makes it 4 MB on any machine.
static class Gen0Rate
{
    public static void Run()
    {
        while (GC.CollectionCount(0) < 300)
            Work.Latest = JoinWords();
    }

    static string JoinWords()
    {
        string line = "";
        for (int i = 0; i < 2_000; i++)
            line += "word ";
        return line;
    }
}
