<mujoco model="rover">
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <geom conaffinity="0" condim="4" friction="1.2 0.02" density="300" rgba=".2 .5 .8 1"/>
    <joint axis="0 1 0" armature="0.005" frictionloss="0.02"/>
    <velocity kv="30" gear="0.1" ctrlrange="-1 1"/>
  </default>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".9 .9 .9" rgb2=".7 .75 .8" width="64" height="64"/>
    <material name="tiles" texture="tiles" texrepeat="1 1" texuniform="true"/>
  </asset>
  <worldbody>
    <light pos="0 0 3" directional="true"/>
    <geom type="plane" size="0 0 1" material="tiles" rgba="1 1 1 1" conaffinity="1"/>
    <!-- It must balance on its two wheels. -->
    <body pos="0 0 .4">
      <camera name="track" mode="trackcom" pos="0 -2 .5" xyaxes="1 0 0 0 .3 1"/>
      <freejoint/>
      <geom type="ellipsoid" size=".08 .12 .2"/>
      <body pos="0 .16 -.24">
        <joint name="left"/>
        <geom type="cylinder" size=".15 .02" zaxis="0 1 0"/>
      </body>
      <body pos="0 -.16 -.24">
        <joint name="right"/>
        <geom type="cylinder" size=".15 .02" zaxis="0 1 0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <velocity joint="left"/>
    <velocity joint="right"/>
  </actuator>
</mujoco>
