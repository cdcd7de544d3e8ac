<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<template encoding-version="1.3">
  <name>Copy</name>
  <description>Copies a table every minute.</description>
  <snippet>
    <connections>
      <source><id>query</id></source><destination><id>put</id></destination><selectedRelationships>success</selectedRelationships>
    </connections>
    <controllerServices>
      <id>avro</id><name>AvroReader</name><type>org.apache.nifi.avro.AvroReader</type>
      <properties>
        <entry><key>schema-access-strategy</key><value>embedded-avro-schema</value></entry>
        <entry><key>schema-text</key><value>${avro.schema}</value></entry>
      </properties>
    </controllerServices>
    <controllerServices>
      <id>remote</id><name>RemoteDBPool</name><type>org.apache.nifi.dbcp.DBCPConnectionPool</type>
      <properties>
        <entry><key>Database Connection URL</key><value>jdbc:postgresql://remote.invalid:5432/shop</value></entry>
        <entry><key>Database Driver Class Name</key><value>org.postgresql.Driver</value></entry>
        <entry><key>Database User</key><value>ann</value></entry>
        <entry><key>Password</key></entry>
        <entry><key>Max Wait Time</key><value>500 millis</value></entry>
        <entry><key>dbcp-max-conn-lifetime</key><value>-1</value></entry>
      </properties>
    </controllerServices>
    <controllerServices>
      <id>local</id><name>LocalDBPool</name><type>org.apache.nifi.dbcp.DBCPConnectionPool</type>
      <properties>
        <entry><key>Database Connection URL</key><value>jdbc:postgresql://local.invalid:5432/shop</value></entry>
        <entry><key>Database Driver Class Name</key><value>org.postgresql.Driver</value></entry>
        <entry><key>Database User</key><value>ann</value></entry>
        <entry><key>Password</key></entry>
        <entry><key>Max Wait Time</key><value>500 millis</value></entry>
        <entry><key>dbcp-max-conn-lifetime</key><value>-1</value></entry>
      </properties>
    </controllerServices>
    <processors>
      <id>put</id><name>PutDatabaseRecord</name><type>org.apache.nifi.processors.standard.PutDatabaseRecord</type>
      <bundle><group>org.apache.nifi</group><version>1.28.1</version></bundle>
      <position><x>600.0</x><y>0.0</y></position>
      <config>
        <schedulingStrategy>TIMER_DRIVEN</schedulingStrategy><schedulingPeriod>0 sec</schedulingPeriod>
        <properties>
          <entry><key>put-db-record-record-reader</key><value>avro</value></entry>
          <entry><key>db-type</key><value>PostgreSQL</value></entry>
          <entry><key>put-db-record-statement-type</key><value>UPSERT</value></entry>
          <entry><key>put-db-record-dcbp-service</key><value>local</value></entry>
          <entry><key>put-db-record-table-name</key><value>sample_data</value></entry>
          <entry><key>put-db-record-update-keys</key></entry>
        </properties>
      </config>
      <relationships><name>failure</name><autoTerminate>true</autoTerminate></relationships>
      <relationships><name>retry</name><autoTerminate>true</autoTerminate></relationships>
      <relationships><name>success</name><autoTerminate>true</autoTerminate></relationships>
    </processors>
    <processors>
      <id>query</id><name>QueryDatabaseTable</name><type>org.apache.nifi.processors.standard.QueryDatabaseTable</type>
      <bundle><group>org.apache.nifi</group><version>1.28.1</version></bundle>
      <position><x>0.0</x><y>0.0</y></position>
      <config>
        <schedulingStrategy>TIMER_DRIVEN</schedulingStrategy><schedulingPeriod>1 min</schedulingPeriod>
        <properties>
          <entry><key>Database Connection Pooling Service</key><value>remote</value></entry>
          <entry><key>db-fetch-db-type</key><value>PostgreSQL</value></entry>
          <entry><key>Table Name</key><value>sample_data</value></entry>
          <entry><key>db-fetch-sql-query</key><value> SELECT * FROM sample_data</value></entry>
          <entry><key>qdbt-max-rows</key><value>0</value></entry>
          <entry><key>dbf-user-logical-types</key><value>false</value></entry>
        </properties>
      </config>
      <relationships><name>success</name><autoTerminate>false</autoTerminate></relationships>
    </processors>
  </snippet>
</template>
