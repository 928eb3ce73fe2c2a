using System.Runtime;
using System.Runtime.CompilerServices;

namespace Scenarios;

/// <summary>
/// Runs some scenarios by name, Shapes with other arguments, or SelfCounted without any. It is small
/// and needs no reflection, so that every kind of build can be made of it, and quickly.
/// </summary>
internal static class Program
{
    private static int Main(string[] args)
    {
        Console.WriteLine($"{Environment.Version.Major} {GCSettings.IsServerGC}");
        if (args is ["Tangle"])
        {
            return Tangle.Run([]);
        }
        if (RuntimeFeature.IsDynamicCodeSupported && args is ["EveryKind"])
        {
            return EveryKind.Run([]);
        }
        if (RuntimeFeature.IsDynamicCodeSupported && args is ["Places", string way])
        {
            return Places.Run([way]);
        }
        if (args is ["LastWords", string pause])
        {
            return LastWords.Run([pause]);
        }
        return args.Length > 0 ? Shapes.Run(args) : SelfCounted.Run(args);
    }
}
