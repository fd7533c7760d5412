<!-- The jars that UnityServer.java runs on. Nothing is built from this file. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>reble</groupId>
  <artifactId>unity-server</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.unitycatalog</groupId>
      <artifactId>unitycatalog-server</artifactId>
      <version>0.8.0</version>
    </dependency>
  </dependencies>
</project>
