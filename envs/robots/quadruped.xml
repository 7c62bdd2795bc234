<mujoco model="quadruped">
  <compiler angle="radian"/>
  <option timestep="0.005"/>
  <default>
    <geom conaffinity="0" rgba=".25 .27 .3 1"/>
    <joint axis="0 1 0" damping="0.6" armature="0.01"/>
    <position kp="30" inheritrange="1" forcerange="-18 18"/>
    <default class="roll"><joint axis="1 0 0" range="-.7 .7"/></default>
    <default class="hip"><joint range="-.7 2.4"/></default>
    <default class="knee"><joint range="-2.6 -.5"/></default>
    <default class="thigh">
      <geom type="capsule" size=".022" fromto="0 0 0 0 0 -.19" mass=".55" rgba=".9 .5 .2 1"/>
    </default>
    <default class="shin"><geom type="capsule" size=".012" fromto="0 0 0 0 0 -.18" mass=".12"/></default>
    <default class="foot"><geom type="sphere" size=".022" pos="0 0 -.19" mass=".03"/></default>
  </default>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".7 .8 .95" rgb2="1 1 1" width="32" height="32"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".9 .9 .9" rgb2=".7 .75 .8" width="64" height="64"/>
    <material name="tiles" texture="tiles" texrepeat="2 2" texuniform="true"/>
  </asset>
  <worldbody>
    <light pos="0 0 3" directional="true"/>
    <geom name="floor" type="plane" size="0 0 1" material="tiles" rgba="1 1 1 1" conaffinity="1"/>
    <body name="trunk" pos="0 0 .42">
      <freejoint/>
      <site name="imu"/>
      <geom type="box" size=".21 .07 .045" mass="4.2" rgba=".9 .5 .2 1"/>
      <geom name="head" type="box" size=".03 .05 .03" pos=".24 0 .02" mass=".2"/>
      <body name="front_left_hip" pos=".19 .06 0">
        <joint name="front_left_roll" class="roll"/>
        <geom type="sphere" size=".04" mass=".5"/>
        <body name="front_left_thigh" pos="0 .06 0">
          <joint name="front_left_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="front_left_shin" pos="0 0 -.19">
            <joint name="front_left_knee" class="knee"/>
            <geom class="shin"/>
            <geom name="front_left_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="front_right_hip" pos=".19 -.06 0">
        <joint name="front_right_roll" class="roll"/>
        <geom type="sphere" size=".04" mass=".5"/>
        <body name="front_right_thigh" pos="0 -.06 0">
          <joint name="front_right_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="front_right_shin" pos="0 0 -.19">
            <joint name="front_right_knee" class="knee"/>
            <geom class="shin"/>
            <geom name="front_right_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_left_hip" pos="-.19 .06 0">
        <joint name="rear_left_roll" class="roll"/>
        <geom type="sphere" size=".04" mass=".5"/>
        <body name="rear_left_thigh" pos="0 .06 0">
          <joint name="rear_left_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="rear_left_shin" pos="0 0 -.19">
            <joint name="rear_left_knee" class="knee"/>
            <geom class="shin"/>
            <geom name="rear_left_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_right_hip" pos="-.19 -.06 0">
        <joint name="rear_right_roll" class="roll"/>
        <geom type="sphere" size=".04" mass=".5"/>
        <body name="rear_right_thigh" pos="0 -.06 0">
          <joint name="rear_right_hip" class="hip"/>
          <geom class="thigh"/>
          <body name="rear_right_shin" pos="0 0 -.19">
            <joint name="rear_right_knee" class="knee"/>
            <geom class="shin"/>
            <geom name="rear_right_foot" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="front_left_roll" joint="front_left_roll"/>
    <position name="front_left_hip" joint="front_left_hip"/>
    <position name="front_left_knee" joint="front_left_knee"/>
    <position name="front_right_roll" joint="front_right_roll"/>
    <position name="front_right_hip" joint="front_right_hip"/>
    <position name="front_right_knee" joint="front_right_knee"/>
    <position name="rear_left_roll" joint="rear_left_roll"/>
    <position name="rear_left_hip" joint="rear_left_hip"/>
    <position name="rear_left_knee" joint="rear_left_knee"/>
    <position name="rear_right_roll" joint="rear_right_roll"/>
    <position name="rear_right_hip" joint="rear_right_hip"/>
    <position name="rear_right_knee" joint="rear_right_knee"/>
  </actuator>
  <keyframe>
    <key name="home" qpos="0 0 .285 1 0 0 0 0 .8 -1.6 0 .8 -1.6 0 .8 -1.6 0 .8 -1.6"/>
  </keyframe>
</mujoco>
