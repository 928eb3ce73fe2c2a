namespace Faults;

// Each image gets a buffer on the large object heap, which only a full collection frees.
static class LargeObjects
{
    public static void Run()
    {
        for (int i = 0; i < 600; i++)
            ResizeImage();
    }

    static void ResizeImage() => Work.Latest = new byte[1_000_000];
}
