import com.linecorp.armeria.server.Server;
import com.linecorp.armeria.server.ServerPort;
import io.unitycatalog.server.UnityCatalogServer;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;

/** Unity Catalog's server on 127.0.0.1, at the port in the first argument. */
public final class UnityServer {
  public static void main(String[] arguments) throws Exception {
    var unity = UnityCatalogServer.builder().port(Integer.parseInt(arguments[0])).build();
    // It would listen on every interface, and has no setting for that.
    var server = (Server) field(UnityCatalogServer.class, "server").get(unity);
    for (ServerPort port : server.config().ports()) {
      var loopback = new InetSocketAddress("127.0.0.1", port.localAddress().getPort());
      field(ServerPort.class, "localAddress").set(port, loopback);
    }
    unity.start();
    Thread.currentThread().join();
  }

  private static Field field(Class<?> owner, String name) throws NoSuchFieldException {
    Field field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
