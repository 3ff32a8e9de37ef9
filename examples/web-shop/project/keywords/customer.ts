import type { Keyword, Session } from 'stride-grid/keyword';
import type { Product } from '../support/shop-server.ts';
import { Visitor } from '../support/visitor.ts';

interface State {
  visitor: Visitor;
}

export const OpenShop: Keyword<{ url: string }, State> = async ({ url }, output, session) => {
  session.visitor = new Visitor(url);
  const { body } = await session.visitor.request<{ title: string }>('GET', '/');
  output.add('title', body.title);
};

export const SignIn: Keyword<{ user: string; password: string }, State> = async (input, output, session) => {
  const { status } = await visitorOf(session).request('POST', '/session', input);
  output.add('signedIn', status === 200);
};

export const Search: Keyword<{ text: string }, State> = async ({ text }, output, session) => {
  const { body } = await visitorOf(session).request<Product[]>('GET', `/products?q=${encodeURIComponent(text)}`);
  output.add('products', body);
};

export const AddToCart: Keyword<{ sku: string; quantity: number }, State> = async (input, output, session) => {
  const { status, body } = await visitorOf(session).request<{ lines: number; error: string }>('POST', '/cart', input);
  if (status === 200) output.add('lines', body.lines);
  else output.setBusinessError(`The shop refused ${input.sku}: ${body.error}`);
};

export const Checkout: Keyword<object, State> = async (_input, output, session) => {
  output.startMeasure('place order');
  const { status, body } = await visitorOf(session).request<{ error: string }>('POST', '/orders');
  output.stopMeasure({ status: status === 201 ? 'PASSED' : 'FAILED' });
  if (status === 201) output.send(body);
  else output.setBusinessError(`The order failed: ${body.error}`);
};

export const SignOut: Keyword<object, State> = async (_input, _output, session) => {
  await visitorOf(session).request('DELETE', '/session');
};

function visitorOf({ visitor }: Session<State>): Visitor {
  if (!visitor) throw new Error('Call OpenShop first in this session.');
  return visitor;
}
