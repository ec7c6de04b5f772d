/* Small TFLite models. Between them they have every kind of rounding. */
#include "tests/support/tflite_writer.h"

const tflite_sample tflite_samples[TFLITE_SAMPLE_COUNT] = {
    /* int8 layers. The first has a dead channel with a vast bias, and the last a factor above 1. */
    {"in x INT8[1,9,8,3] 0.05@-3; const w INT8[4,3,3,3] 0.002,0.001,1e-12,0.003@0/0;"
     "const b INT32[4] 0.0001@0 =900,-4000,1073741000,77; out c INT8[1,5,4,4] 0.06@-20;"
     "CONV_2D/1 x,w,b c 0 2 2 3 1 1;"
     "const dw INT8[1,2,3,8] 0.004@0/3; const db INT32[8] 0.00024@0; out d INT8[1,5,4,8] 0.05@5;"
     "DEPTHWISE_CONV_2D/2 c,dw,db d 0 1 1 2 0 1 1;"
     "out a INT8[1,3,2,8] 0.05@5; AVERAGE_POOL_2D/5 d a 0 2 2 3 2 0;"
     "out m INT8[1,4,3,8] 0.05@5; MAX_POOL_2D/5 d m 1 1 1 2 2 1;"
     "const fw INT8[7,48] 0.003@0; out f INT8[1,7] 0.11@9; FULLY_CONNECTED/8 a,fw,- f 0;"
     "out s INT8[1,7] 0.00390625@-128; SOFTMAX/9 f s 1.0;"
     "const shape INT32[4] =1,10,8,2; const tw INT8[2,3,3,4] 0.002,0.004@0/0;"
     "out t INT8[1,10,8,2] 0.04@1; TRANSPOSE_CONV/49 shape,tw,c t 0 2 2;"
     "const pw INT8[2,1,1,3] 0.9,0.01@0/0 =1,0,0,5,-9,3; const pb INT32[2] 0.045@0 =3,-7;"
     "out p INT8[1,9,8,2] 0.04@0; CONV_2D/1 x,pw,pb p 1 1 1 0 1 1;",
     {-90601, 173406, 40983, 339116, 2186, -20622, 13542, 75346}},

    /* The same in 16x8. */
    {"in x INT16[1,7,6,3] 0.0002@0; const w INT8[4,3,3,3] 0.002,0.001,0.004,0.003@0/0;"
     "const b INT64[4] 4e-7@0; out c INT16[1,7,6,4] 0.0003@0; CONV_2D/1 x,w,b c 0 1 1 1 2 2;"
     "const dw INT8[1,3,3,4] 0.004@0/3; const db INT64[4] 1.2e-6@0; out d INT16[1,5,4,4] 0.0003@0;"
     "DEPTHWISE_CONV_2D/2 c,dw,db d 1 1 1 1 0 1 1;"
     "out a INT16[1,3,2,4] 0.0003@0; AVERAGE_POOL_2D/5 d a 0 2 2 3 2 0;"
     "const fw INT8[9,24] 0.003@0; const fb INT32[9] 9e-7@0; out f INT16[1,9] 0.0002@0;"
     "FULLY_CONNECTED/8 a,fw,fb f 0;"
     "out s INT16[1,9] 3.0517578e-5@0; SOFTMAX/9 f s 1.0;"
     "in r INT16[1,3,5] 0.0001@0; out p INT16[1,7,6,5] 0.0003@0; BATCH_MATMUL/101 x,r p 0 0;",
     {98139340, 10769906, 2831228, 1150964, 1232170, -37608943}},

    /* The same in floats. */
    {"in x FLOAT32[1,7,6,3]; const w FLOAT32[4,3,3,3]; const b FLOAT32[4]; tmp c FLOAT32[1,4,3,4];"
     "CONV_2D/1 x,w,b c 0 2 2 3 1 1;"
     "const dw FLOAT32[1,2,2,4]; tmp d FLOAT32[1,4,3,4];"
     "DEPTHWISE_CONV_2D/2 c,dw,b d 0 1 1 1 0 1 1;"
     "tmp e FLOAT32[1,4,3,4]; ADD/11 c,d e 1;"
     "tmp a FLOAT32[1,2,2,4]; AVERAGE_POOL_2D/5 e a 0 2 2 3 2 0;"
     "const fw FLOAT32[5,16]; tmp f FLOAT32[1,5]; FULLY_CONNECTED/8 a,fw,- f 0;"
     "out s FLOAT32[1,5]; SOFTMAX/9 f s 0.1;"
     "const shape INT32[4] =1,9,7,4; const tw FLOAT32[4,3,3,4]; out t FLOAT32[1,9,7,4];"
     "TRANSPOSE_CONV/49 shape,tw,c,b t 1 2 2;"
     "const sides INT32[2] =5,9; out r FLOAT32[1,5,9,3]; RESIZE_BILINEAR/15 x,sides r 0 0 0 1;"
     "out l FLOAT32[1,4,3,3]; L2_POOL_2D/5 x l 0 2 2 3 2 0;",
     {29.235004, -2601.3946, 1236.1289, 5445.3854}},

    /* Element-wise operators and reductions of int8. */
    {"in x INT8[1,9,8,7] 0.047@-3; in z INT8[7] 0.021@11; out add INT8[1,9,8,7] 0.06@-9;"
     "ADD/11 x,z add 1;"
     "out sub INT8[1,9,8,7] 0.07@4; SUB/28 z,x sub 0;"
     "out mul INT8[1,9,8,7] 0.09@2; MUL/21 x,z mul 0;"
     "out gap INT8[1,9,8,7] 0.3@-128; SQUARED_DIFFERENCE x,z gap;"
     "out root INT8[1,9,8,7] 0.008@-128; RSQRT gap root;"
     "out prelu INT8[1,9,8,7] 0.05@-7; PRELU x,z prelu;"
     "out leaky INT8[1,9,8,7] 0.03@-60; LEAKY_RELU/75 x leaky 0.2;"
     "out logistic INT8[1,9,8,7] 0.00390625@-128; LOGISTIC x logistic;"
     "out tanh INT8[1,9,8,7] 0.0078125@0; TANH x tanh;"
     "out swish INT8[1,9,8,7] 0.027@-110; HARD_SWISH x swish;"
     "out relu INT8[1,9,8,7] 0.03@-100; RELU x relu;"
     "const axes INT32[2] =1,2; out mean INT8[1,7] 0.007@3; MEAN/27 x,axes mean 0;"
     "out sum INT8[1,1,1,7] 0.6@0; SUM/27 x,axes sum 1;"
     "const sides INT32[2] =14,5; out smooth INT8[1,14,5,7] 0.047@-3;"
     "RESIZE_BILINEAR/15 x,sides smooth 0 0 0 1;"
     "out near INT8[1,14,5,7] 0.047@-3; RESIZE_NEAREST_NEIGHBOR/74 x,sides near 1 0;",
     {1454448, 45327, 416387, -5840310, -4003856, 2147183, -1172070, 289260, 305590, -3974921,
      -3347599, 1558, 706, 14853, 102446}},

    /* Element-wise operators of int16, and conversions. */
    {"in x INT16[6,70] 0.00021@0; in z INT16[70] 0.00013@0; out add INT16[6,70] 0.0003@0;"
     "ADD/11 x,z add 0 0;"
     "out sub INT16[6,70] 0.00029@0; SUB/28 x,z sub 0 0;"
     "out mul INT16[6,70] 0.0007@0; MUL/21 x,z mul 0;"
     "out logistic INT16[6,70] 3.0517578e-5@0; LOGISTIC x logistic;"
     "out tanh INT16[6,70] 3.0517578e-5@0; TANH x tanh;"
     "out size INT16[6,70] 0.00017@0; ABS x size;"
     "out bytes INT8[6,70] 0.05@7; QUANTIZE x bytes;"
     "out shares INT16[6,70] 1.5258789e-5@-32768; SOFTMAX/9 bytes shares 0.5;"
     "out unsigned UINT8[6,70] 0.05@135; QUANTIZE bytes unsigned;"
     "out wide INT32[6,70] 0.00003@5; QUANTIZE x wide;"
     "tmp real FLOAT32[6,70]; DEQUANTIZE bytes real;"
     "out ties INT8[6,70] 0.1@-1; QUANTIZE real ties;",
     {7916306, 27382047, 28589420, 1021100167, 19777908, 1241368297, 492709, -1961638928, 8389285,
      174007139, -32856}},

    /* Views, and a shape that is computed. */
    {"in x INT8[2,4,6,3] 1@0; const order INT32[4] =0,3,1,2; out t INT8[2,3,4,6] 1@0;"
     "TRANSPOSE x,order t;"
     "const from INT32[4] =0,-1,2,0; const to INT32[4] =0,0,3,2; const by INT32[4] =1,-2,1,1;"
     "out s INT8[2,2,2] 1@0; STRIDED_SLICE/32 x,from,to,by s 1 1 0 0 4;"
     "const two INT32[] =2; tmp a INT8[2,4,3,3] 1@0; tmp b INT8[2,4,3,3] 1@0;"
     "SPLIT/35 two,x a,b 2;"
     "out joined INT8[2,4,3,6] 1@0; CONCATENATION/10 b,a joined -1;"
     "tmp u INT8[2,2] 1@0; tmp v INT8[2,2] 1@0; UNPACK/64 s u,v 2 1;"
     "out packed INT8[2,2,2] 1@0; PACK/59 v,u packed 2 2;"
     "const picks INT32[3] =5,0,2; out g INT8[2,4,3,3] 1@0; GATHER/23 x,picks g 2;"
     "const pads INT32[4,2] =0,0,1,2,2,0,0,1; out padded INT8[2,7,8,4] 1@0; PAD x,pads padded;"
     "out mirrored INT8[2,7,8,4] 1@0; MIRROR_PAD/77 x,pads mirrored 1;"
     "out deep INT8[2,2,3,12] 1@0; SPACE_TO_DEPTH/19 x deep 2;"
     "out best INT32[2,4,3]; ARG_MAX/40 x,two best 2;"
     "tmp shape INT32[4]; SHAPE/55 t shape 2;"
     "out r INT8[2,3,4,6] 1@0; RESHAPE x,shape r;",
     {75408, 6579, 29458, 6605, -2041, 35044, 198304, 30999, 6081, 53297}},

    /* The rarer kernels of int8, packed weights, and a product that is a hair below a tie. */
    {"in x INT8[5,6,9] 0.047@-3; const z INT8[9] 0.021@11 =12,10,-128,127,40,-9,3,77,15;"
     "out quotient INT8[5,6,9] 0.03@4; DIV/29 x,z quotient 0;"
     "out elu INT8[5,6,9] 0.02@-70; ELU x elu;"
     "out logs INT8[5,6,9] 0.0625@127; LOG_SOFTMAX x logs;"
     "out unit INT8[5,6,9] 0.0078125@0; L2_NORMALIZATION/12 x unit 0;"
     "out less BOOL[5,6,9]; LESS x,z less;"
     "in y INT8[5,6,9] 0.047@-3; out total INT8[5,6,9] 0.11@2; ADD_N x,y,y total;"
     "const one INT32[] =1; out running INT8[5,6,9] 0.13@-6; CUMSUM/102 x,one running 1 1;"
     "out six INT8[5,6,9] 0.047@-3; RELU6 x six;"
     "const w INT4[4,9] 0.05@0; out f INT8[30,4] 0.07@1; FULLY_CONNECTED/8 x,w,- f 0;"
     "in u INT8[1,1] 0.036157392@0; const none INT8[1,1] 0.00161965238@0 =0;"
     "const b INT32[1] 5.8562408e-5@0 =26598; out tie INT8[1,1] 0.0234238897@0;"
     "FULLY_CONNECTED/8 u,none,b tie 0;",
     {112530, -625559, 1642329, 136336, 18023, 325326, -43802, 1258175, -26602, 396}},

    /* Lookups and blocks. */
    {"in x INT8[2,3,5,4] 0.5@-7; const picks INT32[2,2] =4,0,1,1; out g INT8[2,3,2,4] 0.5@-7;"
     "GATHER/23 x,picks g 2 1;"
     "const places INT32[2,2] =1,2,0,1; out n INT8[2,5,4] 0.5@-7; GATHER_ND x,places n;"
     "const start INT32[4] =0,-2,9,0; out u INT8[2,3,5,4] 0.5@-7; DYNAMIC_UPDATE_SLICE x,g,start u;"
     "const block INT32[2] =2,3; const pads INT32[2,2] =1,0,0,1; out b INT8[12,2,2,4] 0.5@-7;"
     "SPACE_TO_BATCH_ND x,block,pads b;"
     "const crops INT32[2,2] =0,1,2,0; out s INT8[2,3,4,4] 0.5@-7;"
     "BATCH_TO_SPACE_ND b,block,crops s;"
     "const two INT32[1] =2; out r INT8[2,3,5,4] 0.5@-7; REVERSE_V2 x,two r;"
     "const left INT32[2] =3,1; const right INT32[3] =2,1,5; out both INT32[3];"
     "BROADCAST_ARGS left,right both;",
     {-80542, -14188, -8362, 6162, -23053, 43758, 159}},

    /* Resource variables. The second has no initial value. */
    {"in x INT8[1,2,3] 0.1@-5; CALL_ONCE/103 - - 1;"
     "tmp past RESOURCE[]; VAR_HANDLE/111 - past c past;"
     "tmp last RESOURCE[]; VAR_HANDLE/111 - last c last;"
     "tmp old INT8[1,3,3] 0.1@-5; READ_VARIABLE past old;"
     "out all INT8[1,5,3] 0.1@-5; CONCATENATION/10 old,x all 1;"
     "const from INT32[3] =0,2,0; const size INT32[3] =1,3,3; tmp kept INT8[1,3,3] 0.1@-5;"
     "SLICE all,from,size kept;"
     "ASSIGN_VARIABLE past,kept -;"
     "out before INT8[1,2,3] 0.1@-5; READ_VARIABLE last before;"
     "ASSIGN_VARIABLE last,x -;"
     "subgraph; tmp past RESOURCE[]; VAR_HANDLE/111 - past c past;"
     "const first INT8[1,3,3] 0.1@-5; ASSIGN_VARIABLE past,first -;",
     {-13524, -691}},

    /* LSTMs, whose state is in variable tensors. */
    {"in x INT8[2,3,5] 0.02@4; var h INT8[2,4] 0.007@-9; var c INT16[2,4] 0.00048828125@0;"
     "out y INT8[2,3,4] 0.007@-9; const wi INT8[4,5] 0.004@0; const ri INT8[4,4] 0.004@0;"
     "const bi INT32[4] 0.00008@0; const wf INT8[4,5] 0.004@0; const rf INT8[4,4] 0.004@0;"
     "const bf INT32[4] 0.00008@0; const wc INT8[4,5] 0.004@0; const rc INT8[4,4] 0.004@0;"
     "const bc INT32[4] 0.00008@0; const wo INT8[4,5] 0.004@0; const ro INT8[4,4] 0.004@0;"
     "const bo INT32[4] 0.00008@0;"
     "UNIDIRECTIONAL_SEQUENCE_LSTM/71 "
     "x,wi,wf,wc,wo,ri,rf,rc,ro,-,-,-,bi,bf,bc,bo,-,-,h,c,-,-,-,- y 4 1.0 0.0 0;",
     {-24689}},

    {"in x INT16[3,2,5] 0.0001@0; var h INT16[2,4] 0.00003@0; var c INT16[2,4] 0.00012207031@0;"
     "out y INT16[3,2,4] 0.00003@0; const wi INT8[4,5] 0.004@0; const ri INT8[4,4] 0.004@0;"
     "const bi INT64[4] 4e-7@0; const wf INT8[4,5] 0.004@0; const rf INT8[4,4] 0.004@0;"
     "const bf INT64[4] 4e-7@0; const wc INT8[4,5] 0.004@0; const rc INT8[4,4] 0.004@0;"
     "const bc INT64[4] 4e-7@0; const wo INT8[4,5] 0.004@0; const ro INT8[4,4] 0.004@0;"
     "const bo INT64[4] 4e-7@0;"
     "UNIDIRECTIONAL_SEQUENCE_LSTM/71 "
     "x,wi,wf,wc,wo,ri,rf,rc,ro,-,-,-,bi,bf,bc,bo,-,-,h,c,-,-,-,- y 4 1.0 0.0 1;",
     {-1887753}},

    {"in x FLOAT32[2,3,5]; var h FLOAT32[2,4]; var c FLOAT32[2,4]; out y FLOAT32[2,3,4];"
     "const wi FLOAT32[4,5]; const ri FLOAT32[4,4]; const bi FLOAT32[4]; const wf FLOAT32[4,5];"
     "const rf FLOAT32[4,4]; const bf FLOAT32[4]; const wc FLOAT32[4,5]; const rc FLOAT32[4,4];"
     "const bc FLOAT32[4]; const wo FLOAT32[4,5]; const ro FLOAT32[4,4]; const bo FLOAT32[4];"
     "UNIDIRECTIONAL_SEQUENCE_LSTM/71 "
     "x,wi,wf,wc,wo,ri,rf,rc,ro,-,-,-,bi,bf,bc,bo,-,-,h,c,-,-,-,- y 4 1.0 0.0 0;",
     {-170.84061}},
};
