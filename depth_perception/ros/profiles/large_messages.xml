<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's shared-memory segment of 0.5 MB is smaller than one image, and best-effort images
     get lost in it. This adds a larger one, on the publishing side. It names no network
     transport, so a localhost-only setting stays in force. Two segments fit Docker's /dev/shm. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>25165824</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_messages" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <builtin>
        <!-- If the usual five are missed, the next comes three seconds later. -->
        <discovery_config>
          <initialAnnouncements>
            <count>30</count>
            <period><sec>0</sec><nanosec>100000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
