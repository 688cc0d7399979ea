types = {
  'f64': ['-DFG_STORED=double', '-DFG_REAL=double'],
  'f32': ['-DFG_STORED=float', '-DFG_REAL=float'],
  'mixed': ['-DFG_STORED=float', '-DFG_REAL=double'],
}
foreach name, flags : types
  foreach unit : (['classes', 'products'] + (name == 'f32' ? [] : ['gather', 'interleaved', 'stage', 'steps'])
      + (name == 'mixed' ? [] : ['tiles']))
    kernel_units += [[unit + '_' + name, files(unit + '.c'), flags + ['-DFG_SHIFTED=0']]]
  endforeach
  foreach unit : name == 'f32' ? [] : ['classes', 'products']
    kernel_units += [[unit + '_shifted_' + name, files(unit + '.c'), flags + ['-DFG_SHIFTED=1']]]
  endforeach
endforeach
# GCC interleaves independent chains of instructions only when asked.
interleave = cc.get_id() == 'gcc' ? ['-fschedule-insns', '-fsched-pressure'] : []
foreach unit : ['draw', 'fields', 'learner', 'losses', 'outer', 'vectors']
  kernel_units += [[unit, files(unit + '.c'), unit == 'losses' ? interleave : []]]
endforeach
