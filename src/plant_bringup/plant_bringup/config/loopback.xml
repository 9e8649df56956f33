<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on 127.0.0.1 alone. ROS's own LOCALHOST range still listens on every interface. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <!-- No shared memory, since a killed process leaves its segments and locks behind. -->
    <transport_descriptor>
      <transport_id>loopback</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList>
        <address>127.0.0.1</address>
      </interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="growbox" is_default_profile="true">
    <rtps>
      <useBuiltinTransports>false</useBuiltinTransports>
      <userTransports>
        <transport_id>loopback</transport_id>
      </userTransports>
      <builtin>
        <!-- Naming a unicast address turns multicast off. -->
        <metatrafficUnicastLocatorList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </metatrafficUnicastLocatorList>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
    </rtps>
  </participant>
  <!-- A photo overflows a socket's buffer, so lost pieces are asked for again at once. -->
  <data_writer profile_name="growbox_writer" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>50000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
