import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.function.BiConsumer;
import org.carrot2.clustering.ClusteringAlgorithm;
import org.carrot2.clustering.Document;
import org.carrot2.clustering.lingo.LingoClusteringAlgorithm;
import org.carrot2.clustering.stc.STCClusteringAlgorithm;
import org.carrot2.language.LanguageComponents;

/**
 * Times Carrot2 on request. One command a line, with tabs between its parts and text in base64.
 *
 * <pre>
 * hits QUERY TITLE TEXT TITLE TEXT ...   answers: the number of this set of hits
 * run NUMBER ALGORITHM                   answers: wall ns, CPU ns, clusters, JIT ms so far
 * </pre>
 */
public class Driver {
  record Hit(String title, String text) implements Document {
    @Override
    public void visitFields(BiConsumer<String, String> visitor) {
      visitor.accept("title", title);
      visitor.accept("text", text);
    }
  }

  record Hits(String query, List<Hit> hits) {}

  public static void main(String[] arguments) throws IOException {
    var stc = new STCClusteringAlgorithm();
    var lingo = new LingoClusteringAlgorithm();
    var loader = LanguageComponents.loader().limitToLanguages("English");
    var english = loader.limitToAlgorithms(stc, lingo).load().language("English");
    var threads = ManagementFactory.getThreadMXBean();
    var compiler = ManagementFactory.getCompilationMXBean();
    var sets = new ArrayList<Hits>();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));

    System.out.println(Document.class.getPackage().getImplementationVersion());
    for (String line; (line = input.readLine()) != null; ) {
      String[] parts = line.split("\t", -1);
      if (parts[0].equals("hits")) {
        var hits = new ArrayList<Hit>();
        for (int at = 2; at < parts.length; at += 2) {
          hits.add(new Hit(decode(parts[at]), decode(parts[at + 1])));
        }
        System.out.println(sets.size());
        sets.add(new Hits(decode(parts[1]), hits));
        continue;
      }
      Hits set = sets.get(Integer.parseInt(parts[1]));
      stc.queryHint.set(set.query());
      lingo.queryHint.set(set.query());
      ClusteringAlgorithm algorithm = parts[2].equals("Lingo") ? lingo : stc;
      long cpu = threads.getCurrentThreadCpuTime();
      long wall = System.nanoTime();
      int clusters = algorithm.cluster(set.hits().stream(), english).size();
      wall = System.nanoTime() - wall;
      cpu = threads.getCurrentThreadCpuTime() - cpu;
      System.out.println(wall + " " + cpu + " " + clusters + " " + compiler.getTotalCompilationTime());
    }
  }

  private static String decode(String text) {
    return new String(Base64.getDecoder().decode(text), StandardCharsets.UTF_8);
  }
}
