import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import io.trino.plugin.iceberg.IcebergPlugin;
import io.trino.spi.type.TimeZoneKey;
import io.trino.testing.MaterializedRow;
import io.trino.testing.StandaloneQueryRunner;
import io.trino.testing.TestingSession;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/**
 * One Trino node on loopback, with the Iceberg connector and no catalog. Each line of input is a
 * statement, and of output its answer, in JSON.
 */
public final class TrinoServer {
  public static void main(String[] arguments) throws Exception {
    var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);  // Where Trino logs.
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var json = new ObjectMapper()
        .registerModule(new JavaTimeModule())
        .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS);
    var session = TestingSession.testSessionBuilder()
        .setCatalog("lake")
        .setSchema("default")
        .setTimeZoneKey(TimeZoneKey.UTC_KEY)
        .build();
    try (var trino = new StandaloneQueryRunner(session)) {
      trino.installPlugin(new IcebergPlugin());
      for (String line; (line = input.readLine()) != null; ) {
        try {
          var result = trino.execute(json.readValue(line, String.class)).toTestTypes();
          var fields = result.getMaterializedRows().stream().map(MaterializedRow::getFields).toList();
          output.println(json.writeValueAsString(Map.of("rows", fields)));
        } catch (RuntimeException error) {
          error.printStackTrace();
          output.println(json.writeValueAsString(Map.of("error", error.toString())));
        }
      }
    }
  }
}
