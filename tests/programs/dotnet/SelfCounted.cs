using System.Runtime;

namespace Scenarios;

/// <summary>Throws and collects, and prints its own counts as JSON.</summary>
internal static class SelfCounted
{
    public static int Run(string[] args)
    {
        int exceptions = 0;
        AppDomain.CurrentDomain.FirstChanceException += (_, _) => exceptions++;
        for (int i = 0; i < 1234; i++)
        {
            try
            {
                throw new FormatException($"number {i}");
            }
            catch (FormatException) when (i % 100 == 0)
            {
                GC.Collect(i / 100 % 3);
            }
            catch (FormatException)
            {
                GC.KeepAlive(new byte[50_000]);
            }
        }
        Console.WriteLine($$"""
            {"exceptions": {{exceptions}}, "collections": {{GC.CollectionCount(0)}},
             "compiled": {{JitInfo.GetCompiledMethodCount()}}}
            """);
        return 0;
    }
}
