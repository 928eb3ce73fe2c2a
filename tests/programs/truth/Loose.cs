using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Truth;

// Work from which no chain of awaits leads to a request.
static class Loose
{
    public static void Map(WebApplication app)
    {
        app.MapGet("/left", () => Parallel.For(0, 8, _ => InLeftLoop()).IsCompleted);
        app.MapGet("/right", () => Parallel.For(0, 8, _ => InRightLoop()).IsCompleted);
        app.MapGet("/early", Early);
    }

    static async Task Early()
    {
        TaskCompletionSource done = new();
        Task work = Task.Run(() =>
        {
            InEarly();
            done.SetResult();
        });
        await done.Task;
        await work;
    }

    [MethodImpl(NoInlining)] static int InLeftLoop() => Hot.Work(10) + 1;
    [MethodImpl(NoInlining)] static int InRightLoop() => Hot.Work(10) + 1;
    [MethodImpl(NoInlining)] static int InEarly() => Hot.Work(20) + 1;
    [MethodImpl(NoInlining)] public static int InMain() => Hot.Work(100) + 1;
}
