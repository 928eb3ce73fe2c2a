using System.Runtime.InteropServices;

namespace Interop;

/// <summary>A spelling checker whose time is shared between C# and a C library.</summary>
internal static partial class Program
{
    private static void Main()
    {
        var random = new Random(1);
        string[] dictionary = [.. Enumerable.Range(0, 20_000).Select(_ => InventWord(random))];
        int corrected = 0;
        const int Attempts = 400;
        for (int i = 0; i < Attempts; i++)
        {
            string word = dictionary[random.Next(dictionary.Length)];
            string typo = word.Remove(random.Next(word.Length), 1);
            corrected += Suggest(typo, dictionary) == word ? 1 : 0;
        }
        Console.WriteLine($"corrected {corrected} of {Attempts} typos");
    }

    private static string InventWord(Random random) =>
        random.GetString("abcdefghijklmnopqrstuvwxyz", random.Next(8, 20));

    private static string? Suggest(string typo, string[] dictionary) =>
        dictionary.Where(word => SharedLetters(typo, word) >= typo.Length / 3)
            .MinBy(word => EditDistance(typo, word));

    private static int SharedLetters(string a, string b)
    {
        int shared = 0;
        foreach (char letter in a)
        {
            shared += b.Contains(letter) ? 1 : 0;
        }
        return shared;
    }

    [LibraryImport("editdistance", EntryPoint = "edit_distance",
        StringMarshalling = StringMarshalling.Utf8)]
    private static partial int EditDistance(string from, string to);
}
