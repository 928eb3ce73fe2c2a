import java.util.stream.IntStream;

/** Threads, collections, a child, and the faults that the JVM turns into exceptions. */
public class Workers {
    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static long work(int seed) {
        long total = seed;
        for (int i = 0; i < 1_000_000; i++) {
            String text = i % 1000 == 0 ? null : Integer.toString(i);
            try {
                total += text.length();
            } catch (NullPointerException expected) {
                total++;
            }
        }
        for (int i = 0; i < 20; i++) {
            try {
                recurse(0);
            } catch (StackOverflowError expected) {
                total++;
            }
        }
        return total;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(0, 4).parallel().mapToLong(Workers::work).sum());
        System.gc();
        System.out.println(new ProcessBuilder("sh", "-c", "exit 4").start().waitFor());
        System.exit(3);
    }
}
