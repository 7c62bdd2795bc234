<mujoco model="dog">
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <geom conaffinity="0" friction="0.9" density="600" rgba=".9 .5 .2 1"/>
    <joint axis="0 1 0" damping="0.2" armature="0.01"/>
    <position kp="25" kv="0.3" ctrlrange="-0.8 0.8" forcerange="-10 10"/>
  </default>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".9 .9 .9" rgb2=".7 .75 .8" width="64" height="64"/>
    <material name="tiles" texture="tiles" texrepeat="1 1" texuniform="true"/>
  </asset>
  <worldbody>
    <light pos="0 0 3" directional="true"/>
    <geom type="plane" size="0 0 1" material="tiles" rgba="1 1 1 1" conaffinity="1"/>
    <body pos="0 0 .36">
      <camera name="track" mode="trackcom" pos="0 -1.6 .5" xyaxes="1 0 0 0 .35 1"/>
      <freejoint/>
      <geom type="box" size=".24 .1 .04"/>
      <body pos=".2 .13 -.03">
        <joint name="front_left_hip" range="-50 50"/>
        <geom type="capsule" size=".025" fromto="0 0 0 -.05 0 -.14"/>
        <body pos="-.05 0 -.14">
          <joint name="front_left_knee" range="-60 40"/>
          <geom type="capsule" size=".02" fromto="0 0 0 .05 0 -.15"/>
        </body>
      </body>
      <body pos=".2 -.13 -.03">
        <joint name="front_right_hip" range="-50 50"/>
        <geom type="capsule" size=".025" fromto="0 0 0 -.05 0 -.14"/>
        <body pos="-.05 0 -.14">
          <joint name="front_right_knee" range="-60 40"/>
          <geom type="capsule" size=".02" fromto="0 0 0 .05 0 -.15"/>
        </body>
      </body>
      <body pos="-.2 .13 -.03">
        <joint name="rear_left_hip" range="-50 50"/>
        <geom type="capsule" size=".025" fromto="0 0 0 -.05 0 -.14"/>
        <body pos="-.05 0 -.14">
          <joint name="rear_left_knee" range="-60 40"/>
          <geom type="capsule" size=".02" fromto="0 0 0 .05 0 -.15"/>
        </body>
      </body>
      <body pos="-.2 -.13 -.03">
        <joint name="rear_right_hip" range="-50 50"/>
        <geom type="capsule" size=".025" fromto="0 0 0 -.05 0 -.14"/>
        <body pos="-.05 0 -.14">
          <joint name="rear_right_knee" range="-60 40"/>
          <geom type="capsule" size=".02" fromto="0 0 0 .05 0 -.15"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="front_left_hip"/>
    <position joint="front_left_knee"/>
    <position joint="front_right_hip"/>
    <position joint="front_right_knee"/>
    <position joint="rear_left_hip"/>
    <position joint="rear_left_knee"/>
    <position joint="rear_right_hip"/>
    <position joint="rear_right_knee"/>
  </actuator>
</mujoco>
