<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.deltagate</groupId>
    <artifactId>deltagate-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>deltagate-savepoints</artifactId>
  <name>Deltagate savepoints</name>
  <description>The stored manifest, restore checks and inspection.</description>

  <dependencies>
    <dependency>
      <groupId>dev.deltagate</groupId>
      <artifactId>deltagate-connectors</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
