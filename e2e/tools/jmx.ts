const text = (name, value) => `<stringProp name="${name}">${value}</stringProp>`;
const element = (tag, gui, name, content, children = []) =>
  `<${tag} guiclass="${gui}" testclass="${tag}" testname="${name}" enabled="true">${content}</${tag}>\n` +
  (children.length > 0 ? `<hashTree>\n${children.join('\n')}\n</hashTree>` : '<hashTree/>');
const list = (items) => `<collectionProp name="Arguments.arguments">${items.join('')}</collectionProp>`;

/** A test plan with one thread group, as JMeter saves it. */
export function testPlan(steps, { loops = 1, before = [] } = {}) {
  const loop = `<elementProp name="ThreadGroup.main_controller" elementType="LoopController" guiclass="LoopControlPanel" testclass="LoopController"><boolProp name="LoopController.continue_forever">false</boolProp>${text('LoopController.loops', loops)}</elementProp>`;
  const group = element('ThreadGroup', 'ThreadGroupGui', 'Users', text('ThreadGroup.num_threads', 1) + loop, steps);
  const plan = element('TestPlan', 'TestPlanGui', 'Plan', '', [...before, group]);
  return `<?xml version="1.0" encoding="UTF-8"?>\n<jmeterTestPlan version="1.2" properties="5.0" jmeter="5.6.3">\n<hashTree>\n${plan}\n</hashTree>\n</jmeterTestPlan>\n`;
}

/** It goes to the variable `port` on loopback, as a POST if it has a body. */
export function request(label, path, body, children) {
  const argument = `<elementProp name="" elementType="HTTPArgument"><boolProp name="HTTPArgument.always_encode">false</boolProp>${text('Argument.value', body)}</elementProp>`;
  const content = [
    `<boolProp name="HTTPSampler.postBodyRaw">${body !== undefined}</boolProp>`,
    `<elementProp name="HTTPsampler.Arguments" elementType="Arguments">${list(body === undefined ? [] : [argument])}</elementProp>`,
    text('HTTPSampler.domain', '127.0.0.1'),
    text('HTTPSampler.port', '${port}'),
    text('HTTPSampler.path', path),
    text('HTTPSampler.contentEncoding', 'UTF-8'),
    text('HTTPSampler.method', body === undefined ? 'GET' : 'POST'),
    '<boolProp name="HTTPSampler.use_keepalive">true</boolProp>',
  ];
  return element('HTTPSamplerProxy', 'HttpTestSampleGui', label, content.join(''), children);
}

export const variables = (values) =>
  element(
    'Arguments',
    'ArgumentsPanel',
    'Defaults',
    list(
      Object.entries(values).map(
        ([name, value]) =>
          `<elementProp name="${name}" elementType="Argument">${text('Argument.name', name)}${text('Argument.value', value)}</elementProp>`,
      ),
    ),
  );

export const csv = (file) =>
  element(
    'CSVDataSet',
    'TestBeanGUI',
    'Rows',
    text('filename', file) + text('delimiter', ',') + text('variableNames', ''),
  );

export const afterwards = (groovy) =>
  element('JSR223PostProcessor', 'TestBeanGUI', 'Extract', text('scriptLanguage', 'groovy') + text('script', groovy));

export const bodyContains = (expected) =>
  element(
    'ResponseAssertion',
    'AssertionGui',
    'Body',
    `<collectionProp name="Asserion.test_strings">${text('0', expected)}</collectionProp>${text('Assertion.test_field', 'Assertion.response_data')}<intProp name="Assertion.test_type">16</intProp>`,
  );
