<?xml version="1.0" encoding="UTF-8"?>
<!-- Only for resolving Carrot2's class path. The driver runs from its source file. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>facetmine</groupId>
  <artifactId>carrot2-driver</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.carrot2</groupId>
      <artifactId>carrot2-core</artifactId>
      <version>${carrot2.version}</version>
    </dependency>
  </dependencies>
</project>
