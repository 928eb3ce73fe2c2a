namespace Faults;

// Parse with a catch, where TryParse would do.
static class Exceptions
{
    public static void Run()
    {
        for (int i = 0; i < 3_000; i++)
            Work.Latest = ReadQuantity(i % 3 == 0 ? "none" : "n/a");
    }

    static int ReadQuantity(string text)
    {
        try
        {
            return int.Parse(text);
        }
        catch (FormatException)
        {
            return 0;
        }
    }
}
